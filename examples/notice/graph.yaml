# In this folder:  go run ./roles &  and then  detoks run -f graph.yaml
notes:
  - The build server is down on Friday.
  - The work takes from 18:00 to 20:00.
  - Queued jobs run again by themselves.
tasks:
  - {id: notice, type: document, text: Write a notice, runner: writer, review: reviewer}
  - {id: title, type: document, text: Make a title. Add no new facts., runner: titler, depends_on: [notice]}
  - {id: chat, type: document, text: Make a chat message. Add no new facts., runner: chatter, depends_on: [notice]}
  - {id: post, type: document, text: Join the title and the message, runner: joiner, depends_on: [title, chat]}
