<View className="coherence choice">
  <!-- Page version 1. `coherence studio push` fills the Style tag from page.css. -->
  <Style/>
  <View className="question"><HyperText name="question" value="$coherence_question" inline="true" selectionEnabled="false"/></View>
  <View className="notice"><HyperText name="notice" value="$coherence_notice" inline="true" selectionEnabled="false"/></View>
  <View className="labels">
    <Choices name="label" toName="question" value="$coherence_label" choice="single-radio" layout="inline"
             required="true" requiredMessage="Choose the plausible story first."/>
  </View>
  <View className="hint" visibleWhen="choice-unselected" whenTagName="label">
    <Header value="The stories differ in the yellow sentences."/>
  </View>
  <View className="hint" visibleWhen="choice-selected" whenTagName="label">
    <Header value="Tick the sentences that conflict in the other story, a yellow one among them. Submit with Ctrl+Enter."/>
  </View>
  <View className="units">
    <View className="column first">
      <Choices name="evidence" toName="question" value="$coherence_evidence" choice="multiple"
               required="true" requiredMessage="Tick the sentences that conflict."/>
    </View>
    <View className="column other"><Choices name="evidence_2" toName="question" value="$coherence_evidence_2" choice="multiple"/></View>
    <View className="column other"><Choices name="evidence_3" toName="question" value="$coherence_evidence_3" choice="multiple"/></View>
  </View>
  <View className="help"><Header value="Is there a second conflict? Tick it under “or” with Shift+key; a third with Alt+Shift+key."/></View>
  <TextArea name="note" toName="question" placeholder="Note (optional; end it with Enter)" rows="1" maxSubmissions="1" editable="true" showSubmitButton="false"/>
</View>
