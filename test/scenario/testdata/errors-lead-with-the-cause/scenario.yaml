about: Whichever step fails, the error starts with the cause, and the step and the remedy are kept apart.
api:
  - {request: GET /items, reply: '{"data":[{"id":1}]}'}
  - {request: GET /text, reply: '{"data":"[{\"id\":1,]"}'}
runs:
  - {args: [-p, password=CANARY-wrong], error: [Access denied], cause: Error 1045, place: [connect to MySQL], remedy: [check username]}
  - {args: [-p, session=SET nonsense = 1], error: [nonsense], cause: Error 1193, place: [session statement 1]}
  - {args: [-p, table=gone], error: [gone], cause: Error 1146, place: [read table], remedy: [createTable]}
  - {args: [-p, column=other], error: [has no column other], cause: table}
  - {args: [-p, pre=DELETE FROM gone], error: [gone], cause: Error 1146, place: [preSql statement 1 of 1]}
  - {args: [-p, post=DELETE FROM gone], error: [gone], cause: Error 1146, place: [postSql statement 1 of 1]}
  - {args: [-p, path=text], error: [not valid JSON], cause: the reply is not valid JSON, place: [in a string that holds JSON]}
