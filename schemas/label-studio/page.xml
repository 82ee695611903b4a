<View className="coherence {page}">
  <!-- Page version 3. `coherence studio push` fills in page.css, the controls from the task's own file, and the guards. -->
  <Style/>
  <!-- Label Studio lets anyone update anyone's answer, so nothing is accepted without the tick below.
       A new answer starts with it. It is never saved, since its condition names no control, and no key can set it.
       page.css offers it again for a draft, and page.js sets it for the reader's own answers. -->
  <View className="lock" visibleWhen="choice-selected">
    <Choices name="unlocked" toName="question" choice="multiple" whenTagName="nothing">
      <Choice value="yes" html="Continue this draft" selected="true" hotkey="∅"/>
    </Choices>
    <View className="guard incomplete" visibleWhen="choice-unselected" whenTagName="unlocked">
      <TextArea name="guard_lock" toName="question" required="true" requiredMessage="This answer is locked. See the top of the page."/>
    </View>
  </View>
  <View className="curtain">
    <HyperText name="curtain" inline="true" selectionEnabled="false" value="&lt;p&gt;&lt;b&gt;This answer has been submitted, and is locked.&lt;/b&gt; Its tab shows by whom. To give a new answer of your own, open this example's row in the task table and press +. To go on, press Label All Tasks there.&lt;/p&gt;"/>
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
