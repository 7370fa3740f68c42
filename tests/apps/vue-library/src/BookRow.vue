<script setup>
defineProps({ book: Object });
</script>

<template>
  <li>
    <RouterLink :to="`/books/${book.id}`">{{ book.title }}</RouterLink>
    by {{ book.author.name }}
  </li>
</template>
