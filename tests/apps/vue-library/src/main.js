import { createApp } from "vue";
import { createRouter, createWebHashHistory } from "vue-router";
import App from "./App.vue";
import Shelf from "./Shelf.vue";

const routes = [
  { path: "/", component: Shelf },
  { path: "/books/:id", component: () => import("./Book.vue"), props: true },
  { path: "/about", component: () => import("./About.vue") },
];

const router = createRouter({ history: createWebHashHistory(), routes });
createApp(App).use(router).mount("#app");
