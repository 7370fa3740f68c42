// Drops WebSocket messages, which may write as a POST does. It runs in pages and in their workers.

const scope = /** @type {any} */ (globalThis);
const send = WebSocket.prototype.send;

/** @param {WebSocket} socket */
const isDevServers = (socket) =>
  /^vite-/.test(socket.protocol) || /\/_next\/[\w-]*hmr|\/sockjs-node|\/livereload/.test(socket.url);

WebSocket.prototype.send = function (data) {
  if (scope.__vagusWrites || isDevServers(this)) send.call(this, data);
  else scope.__vagusSink?.("send", { url: this.url });
};

// A shared worker belongs to no tab, so this guard cannot be put into it.
if (scope.SharedWorker) {
  scope.SharedWorker = new Proxy(scope.SharedWorker, {
    construct(original, args) {
      if (scope.__vagusWrites) return Reflect.construct(original, args);
      scope.__vagusSink?.("send", { url: new URL(args[0], location.href).href });
      return Object.assign(new EventTarget(), { port: new MessageChannel().port1 });
    },
  });
}
