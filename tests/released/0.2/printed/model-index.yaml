model-index:
- name: A
  results:
  - task:
      type: multiple-choice
    dataset:
      type: stories
      name: stories
    metrics:
    - type: accuracy
      name: Accuracy
      value: 1.0
      args:
        signature: protocol:stated|task:choice|data:9d6432d9b147|template:default|rho:cv5|truncation:unknown|spans:all|metric:1
        examples: 12
    - type: strict_coherence
      name: Strict Coherence
      value: 0.333333
      args:
        signature: protocol:stated|task:choice|data:9d6432d9b147|template:default|rho:cv5|truncation:unknown|spans:all|metric:1
        examples: 12
    - type: lenient_coherence
      name: Lenient Coherence
      value: 0.604167
      args:
        signature: protocol:stated|task:choice|data:9d6432d9b147|template:default|rho:cv5|truncation:unknown|spans:all|metric:1
        examples: 12
