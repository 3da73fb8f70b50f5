image: ""
edition: ""
greeting: hello
