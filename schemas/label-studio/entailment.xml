<View>
  <View className="labels">
    <Choices name="label" toName="question" value="$coherence_label" choice="single-radio" layout="inline"
             required="true" requiredMessage="Choose a label first. {no_drafts}"/>
  </View>
  <View className="hint incomplete" visibleWhen="choice-unselected" whenTagName="label">
    <Header value="Does the hypothesis follow from the text?"/>
  </View>
  <View className="hint" visibleWhen="choice-selected" whenTagName="label" whenChoiceValue="not_entailment,neutral">
    <Header value="No evidence is needed, and ticks are ignored. Submit with Ctrl+Enter."/>
  </View>
  <View className="hint" visibleWhen="choice-selected" whenTagName="label" whenChoiceValue="entailment,contradiction">
    <Header value="Tick the fewest lines that show it, then submit with Ctrl+Enter."/>
    <!-- The checkboxes are the text, so they are always shown, and cannot be required only with these labels.
         This control can: it is required while nothing is ticked, and nobody can fill it in. -->
    <View className="guard incomplete" visibleWhen="choice-unselected" whenTagName="evidence">
      <TextArea name="guard" toName="question" required="true" requiredMessage="Tick the lines that are the evidence. {no_drafts}"/>
    </View>
  </View>
</View>
