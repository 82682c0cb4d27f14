runners:
  writer:   {kind: http, url: "http://127.0.0.1:8737/write"}
  reviewer: {kind: http, url: "http://127.0.0.1:8737/review"}
  titler:   {kind: http, url: "http://127.0.0.1:8737/title"}
  chatter:  {kind: http, url: "http://127.0.0.1:8737/chat"}
  joiner:   {kind: http, url: "http://127.0.0.1:8737/join"}
