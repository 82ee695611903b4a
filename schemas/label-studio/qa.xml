<View>
  <View className="answer">
    <View className="typed" visibleWhen="choice-unselected" whenTagName="label">
      <HyperText name="answer_key" inline="true" selectionEnabled="false" value="&lt;button type='button' accesskey='s'&gt;Answer &lt;sup&gt;[alt+s, tab]&lt;/sup&gt;&lt;/button&gt;"/>
      <TextArea name="answer" toName="question" placeholder="In as few words as possible. End it with Enter." rows="1" maxSubmissions="1" editable="true" showSubmitButton="false"
                required="true" requiredMessage="Type the answer, or choose No answer."/>
    </View>
    <View className="labels"><Choices name="label" toName="question" value="$coherence_label" choice="single" layout="inline"/></View>
  </View>
  <View className="hint" visibleWhen="choice-selected" whenTagName="label">
    <Header value="No evidence is needed, and ticks are ignored. Submit with Ctrl+Enter."/>
  </View>
  <View className="hint" visibleWhen="choice-unselected" whenTagName="label">
    <Header value="Give the answer, tick the fewest lines that show it, then submit with Ctrl+Enter."/>
    <Guards/>
  </View>
</View>
