<View className="coherence {page}">
  <!-- Page version 2. `coherence studio push` fills in page.css, and the controls from the task's own file. -->
  <Style/>
  <!-- A row of the task table opens whichever answer came last, and Label Studio lets anyone update it. -->
  <View className="curtain">
    <HyperText name="curtain" inline="true" selectionEnabled="false" value="&lt;p&gt;&lt;b&gt;This answer has been submitted already.&lt;/b&gt; The selected tab above shows by whom. If that is not you, a change here would overwrite their work: choose your own tab, or go back and press Label All Tasks.&lt;/p&gt;&lt;details&gt;&lt;summary&gt;It is mine: open it&lt;/summary&gt;&lt;/details&gt;"/>
  </View>
  <View className="head">
    <View className="question"><HyperText name="question" value="$coherence_question" inline="true" selectionEnabled="false"/></View>
    <View className="notice"><HyperText name="notice" value="$coherence_notice" inline="true" selectionEnabled="false"/></View>
    <Controls/>
  </View>
  <View className="units">
    <View className="column first"><Choices name="evidence" toName="question" value="$coherence_evidence" choice="multiple"/></View>
    <View className="column other"><Choices name="evidence_2" toName="question" value="$coherence_evidence_2" choice="multiple"/></View>
    <View className="column other"><Choices name="evidence_3" toName="question" value="$coherence_evidence_3" choice="multiple"/></View>
  </View>
  <View className="help"><Header value="Is another set enough by itself? Tick it under “or” with Shift+key; a third with Alt+Shift+key."/></View>
  <View className="typed">
    <HyperText name="note_key" inline="true" selectionEnabled="false" value="&lt;button type='button' accesskey='n'&gt;Note &lt;sup&gt;[alt+n, tab]&lt;/sup&gt;&lt;/button&gt;"/>
    <TextArea name="note" toName="question" placeholder="Optional. End it with Enter; then Ctrl+Enter submits." rows="1" maxSubmissions="1" editable="true" showSubmitButton="false"/>
  </View>
</View>
