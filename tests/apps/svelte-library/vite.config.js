import { sveltekit } from "@sveltejs/kit/vite";

// The test packages are linked in from outside the app.
export default { plugins: [sveltekit()], server: { fs: { strict: false } } };
