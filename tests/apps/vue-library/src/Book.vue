<script setup>
import { ref } from "vue";
import { get, post } from "./api.js";
import { formatFee } from "./fees.js";

const props = defineProps({ id: String });
const book = ref(null);
const email = ref("");
const receipt = ref("");
get(`books/${props.id}`).then((found) => (book.value = found));

async function reserve() {
  const reply = await post("reservations", { email: email.value });
  receipt.value = `Reserved for ${reply.reservation.days} days`;
}
</script>

<template>
  <section v-if="book">
    <h1>{{ book.title }}</h1>
    <p>{{ formatFee(book.fee) }} a week</p>
    <form @submit.prevent="reserve">
      <input v-model="email" type="email" placeholder="Email" />
      <button :disabled="!email">Reserve</button>
    </form>
    <p>{{ receipt }}</p>
  </section>
</template>
