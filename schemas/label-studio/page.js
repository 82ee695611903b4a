// What a labelling config cannot do: know who is reading, and keep work that Label Studio has not saved yet.
// `serve.py` adds this to the pages of the server that `coherence studio start` runs.
(() => {
  document.documentElement.classList.add("coherence-script");

  const shown = () => (document.querySelector(".coherence") ? window.Htx?.annotationStore?.selected : null);
  const isOwn = (answer) => !answer.pk || answer.user?.id === window.APP_SETTINGS.user.id;
  const content = (result) => JSON.stringify((result ?? []).filter(isAnswer).map(valueOf).sort());
  const isAnswer = (part) => part.from_name !== "unlocked";
  const valueOf = (part) => JSON.stringify([part.from_name, part.value]);
  const textFields = (answer) => ["answer", "note"].map((name) => answer.names.get(name)).filter(Boolean);

  function unlockOwn() {
    const answer = shown();
    if (answer?.type !== "annotation") return;
    if (isOwn(answer)) return answer.names.get("unlocked")?.children[0].setSelected(true);
    answer.setReadonly(true);
    if (window.Htx.hasInterface("skip")) {
      // The queue can show another person's answer on a second visit, and Skip replaces even a read-only one.
      const store = window.Htx.annotationStore;
      store.selectAnnotation((store.annotations.find(isOwn) ?? store.createAnnotation()).id);
    }
  }

  // Label Studio stops saving drafts before it checks a submission, so one that it would refuse must not reach it.
  function check(event) {
    const answer = shown();
    if (!answer || answer.isReadOnly()) return;
    answer.beforeSend();
    for (const field of textFields(answer)) {
      field.regions.filter((text) => !text._value.trim()).forEach(field.remove);
    }
    if (answer.validate()) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }

  function hasUnsavedWork(answer) {
    if (answer.isReadOnly() || (answer.submissionStarted && answer.pk)) return false;
    const saved = answer.versions.draft ?? answer.versions.result ?? answer._initialAnnotationObj;
    const isTyping = textFields(answer).some((field) => field._value) || document.querySelector("[data-testid=htx-textbox-input]");
    return isTyping || answer.isDraftSaving || content(answer.serializeAnnotation()) !== content(saved);
  }

  setInterval(unlockOwn, 100);
  addEventListener("keydown", (event) => {
    unlockOwn();
    const isInField = event.target.matches("input, textarea");
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !isInField) check(event);
  }, true);
  addEventListener("click", (event) => {
    unlockOwn();
    if (event.target.closest("button[name^=submit]")) check(event);
    // Text that still lacks its Enter joins the draft that Label Studio saves on the way out.
    else if (!event.target.closest(".coherence") && shown()?.isReadOnly() === false) shown().beforeSend();
  }, true);
  addEventListener("beforeunload", (event) => {
    if (shown() && hasUnsavedWork(shown())) event.preventDefault();
  });
})();
