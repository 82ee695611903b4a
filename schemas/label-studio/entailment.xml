<View className="coherence entailment">
  <!-- Page version 1. `coherence studio push` fills the Style tag from page.css. -->
  <Style/>
  <View className="question"><HyperText name="question" value="$coherence_question" inline="true" selectionEnabled="false"/></View>
  <View className="notice"><HyperText name="notice" value="$coherence_notice" inline="true" selectionEnabled="false"/></View>
  <View className="labels">
    <Choices name="label" toName="question" value="$coherence_label" choice="single-radio" layout="inline"
             required="true" requiredMessage="Choose a label first."/>
  </View>
  <View className="hint" visibleWhen="choice-unselected" whenTagName="label">
    <Header value="Does the hypothesis follow from the text?"/>
  </View>
  <View className="hint" visibleWhen="choice-selected" whenTagName="label" whenChoiceValue="not_entailment,neutral">
    <Header value="No evidence is needed, and ticks are ignored. Submit with Ctrl+Enter."/>
  </View>
  <View className="hint" visibleWhen="choice-selected" whenTagName="label" whenChoiceValue="entailment,contradiction">
    <Header value="Tick the fewest lines that show it, then submit with Ctrl+Enter."/>
    <!-- The checkboxes are the text, so they are always shown, and cannot be required only with these labels.
         This control can: it is required while nothing is ticked, and nobody can fill it in. -->
    <View className="guard" visibleWhen="choice-unselected" whenTagName="evidence">
      <TextArea name="guard" toName="question" required="true" requiredMessage="Tick the lines that are the evidence."/>
    </View>
  </View>
  <View className="units">
    <View className="column first"><Choices name="evidence" toName="question" value="$coherence_evidence" choice="multiple"/></View>
    <View className="column other"><Choices name="evidence_2" toName="question" value="$coherence_evidence_2" choice="multiple"/></View>
    <View className="column other"><Choices name="evidence_3" toName="question" value="$coherence_evidence_3" choice="multiple"/></View>
  </View>
  <View className="help"><Header value="Is another set of lines enough by itself? Tick it under “or” with Shift+key; a third with Alt+Shift+key."/></View>
  <TextArea name="note" toName="question" placeholder="Note (optional; end it with Enter)" rows="1" maxSubmissions="1" editable="true" showSubmitButton="false"/>
</View>
