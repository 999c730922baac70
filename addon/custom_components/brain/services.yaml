run_task:
  fields:
    prompt:
      required: true
      example: Turn off any light that is still on downstairs, and say which.
      selector:
        text:
          multiline: true
pause:
