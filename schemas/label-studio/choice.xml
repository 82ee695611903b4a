<View>
  <View className="labels">
    <Choices name="label" toName="question" value="$coherence_label" choice="single-radio" layout="inline"
             required="true" requiredMessage="Choose the plausible story first."/>
  </View>
  <View className="hint incomplete" visibleWhen="choice-unselected" whenTagName="label">
    <Header value="A sentence is highlighted where no other story has it."/>
  </View>
  <View className="hint" visibleWhen="choice-selected" whenTagName="label">
    <Header value="Tick the rows that conflict in the other story, one of them highlighted in your story. Submit with Ctrl+Enter."/>
    <Guards/>
  </View>
</View>
