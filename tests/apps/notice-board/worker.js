fetch("/worker", { method: "POST" });
new WebSocket("/socket").onopen = (event) => event.target.send("a notice");
