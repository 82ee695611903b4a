<View>
  <View className="labels">
    <Choices name="label" toName="question" value="$coherence_label" choice="single-radio" layout="inline"
             required="true" requiredMessage="Choose the plausible story first. {no_drafts}"/>
  </View>
  <View className="hint incomplete" visibleWhen="choice-unselected" whenTagName="label">
    <Header value="The stories differ in the yellow sentences."/>
  </View>
  <View className="hint" visibleWhen="choice-selected" whenTagName="label">
    <Header value="Tick the sentences that conflict in the other story, a yellow one among them. Submit with Ctrl+Enter."/>
    <!-- Each guard is required while its column lacks a yellow sentence, and nobody can fill it in. -->
    <View className="guard incomplete" visibleWhen="choice-unselected" whenTagName="evidence" whenChoiceValue="{yellow}">
      <TextArea name="guard" toName="question" required="true" requiredMessage="Tick the sentences that conflict, a yellow one among them. {no_drafts}"/>
    </View>
    <View visibleWhen="choice-selected" whenTagName="evidence_2">
      <View className="guard incomplete" visibleWhen="choice-unselected" whenTagName="evidence_2" whenChoiceValue="{yellow}">
        <TextArea name="guard_2" toName="question" required="true" requiredMessage="The second set needs a yellow sentence too. {no_drafts}"/>
      </View>
    </View>
    <View visibleWhen="choice-selected" whenTagName="evidence_3">
      <View className="guard incomplete" visibleWhen="choice-unselected" whenTagName="evidence_3" whenChoiceValue="{yellow}">
        <TextArea name="guard_3" toName="question" required="true" requiredMessage="The third set needs a yellow sentence too. {no_drafts}"/>
      </View>
    </View>
  </View>
</View>
