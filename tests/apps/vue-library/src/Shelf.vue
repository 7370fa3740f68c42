<script setup>
import { ref } from "vue";
import { get } from "./api.js";
import BookRow from "./BookRow.vue";
import { totalFee } from "./fees.js";

const books = ref([]);
const total = ref("");
get("books").then((found) => (books.value = found));

function addUp() {
  total.value = totalFee(books.value);
}
</script>

<template>
  <h1>On the shelf</h1>
  <ul>
    <BookRow v-for="book in books" :key="book.id" :book="book" />
  </ul>
  <button @click="addUp">Add up the fees</button>
  <output>{{ total }}</output>
</template>

<style>
h1 {
  color: teal;
}
</style>
