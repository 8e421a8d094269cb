agent:
  system_template: You are on call. You have a shell, in which `pagergym act` reaches the system.
  instance_template: |
    {{task}}

    Every reply needs a bash call. When the episode is over, run this alone:
    echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT
environment:
  timeout: 900  # the last call waits for the grade
