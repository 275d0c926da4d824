dev: Done.
try/2/dev: {reply: Done., delay: 30s}
try/0/test: {exit: 1, reply: "2 failed"}
try/1/test: [{exit: 1, reply: "1 failed"}, 12 passed]
