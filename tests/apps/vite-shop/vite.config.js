import react from "@vitejs/plugin-react";

function api(server) {
  server.middlewares.use("/api/slow", (_, response) => setTimeout(() => response.end("{}"), 2500));
  server.middlewares.use("/api/broken", (_, response) => response.writeHead(500).end("{}"));
  server.middlewares.use("/missing", (_, response) => response.writeHead(404).end());
}

export default {
  plugins: [react(), { name: "api", configureServer: api, configurePreviewServer: api }],
};
