<View>
  <View className="labels">
    <Choices name="label" toName="question" value="$coherence_label" choice="single-radio" layout="inline"
             required="true" requiredMessage="Choose a label first."/>
  </View>
  <View className="hint incomplete" visibleWhen="choice-unselected" whenTagName="label">
    <Header value="Does the hypothesis follow from the text?"/>
  </View>
  <View className="hint" visibleWhen="choice-selected" whenTagName="label" whenChoiceValue="not_entailment,neutral">
    <Header value="No evidence is needed, and ticks are ignored. Submit with Ctrl+Enter."/>
  </View>
  <View className="hint" visibleWhen="choice-selected" whenTagName="label" whenChoiceValue="entailment,contradiction">
    <Header value="Tick the fewest lines that show it, then submit with Ctrl+Enter."/>
    <Guards/>
  </View>
</View>
