<!-- This page has long been at fault: a missing feed, a button that throws, and a component that nobody wrote. -->
<script setup>
import { get } from "./api.js";

get("news");

function printCatalogue() {
  window.printer.start();
}
</script>

<template>
  <h1>About us</h1>
  <OpeningHours />
  <button @click="printCatalogue">Print the catalogue</button>
</template>
