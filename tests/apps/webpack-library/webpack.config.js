// Development mode's own devtool is `eval`, which has no source maps.
module.exports = {
  mode: "development",
  devServer: { proxy: [{ context: ["/api"], target: process.env.API_URL }] },
};
