<View>
  <View className="labels">
    <Choices name="label" toName="question" value="$coherence_label" choice="single-radio" layout="inline"
             required="true" requiredMessage="Choose a label first."/>
  </View>
  <View className="hint incomplete" visibleWhen="choice-unselected" whenTagName="label">
    <Header value="Choose the label that fits the whole text."/>
  </View>
  <View className="hint" visibleWhen="choice-selected" whenTagName="label" whenChoiceValue="default">
    <Header value="No evidence is needed, and ticks are ignored. Submit with Ctrl+Enter."/>
  </View>
  <View visibleWhen="choice-selected" whenTagName="label">
    <View className="hint" visibleWhen="choice-unselected" whenTagName="label" whenChoiceValue="default">
      <Header value="Tick the fewest lines that show it, then submit with Ctrl+Enter."/>
      <Guards/>
    </View>
  </View>
</View>
