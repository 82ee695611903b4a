# Accuracy and coherence on entailment, as a task of lm-evaluation-harness:
#
#   lm_eval --include_path examples/harness --tasks entailment_coherence \
#     --model hf --model_args pretrained=HuggingFaceTB/SmolLM2-135M-Instruct,dtype=float32 \
#     --metadata '{"data": "my-data.jsonl"}'
#
# A document is one span. The prompt is the one that `coherence score --no-chat` gives a language model.
task: entailment_coherence
custom_dataset: !function utils.load_spans
test_split: test
output_type: multiple_choice
doc_to_text: "{{premise}}\n\nDoes the text above show that this is true?\n{{hypothesis}}\nAnswer Yes or No.\nAnswer:"
doc_to_choice: ["Yes", "No"]
doc_to_target: target
process_results: !function utils.process_results
metric_list:
  - metric: accuracy
    aggregation: !function utils.accuracy
    higher_is_better: true
  - metric: strict_coherence
    aggregation: !function utils.strict
    higher_is_better: true
  - metric: lenient_coherence
    aggregation: !function utils.lenient
    higher_is_better: true
metadata:
  version: 1
