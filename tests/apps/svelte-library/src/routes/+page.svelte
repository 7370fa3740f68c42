<script>
  import BookRow from "$lib/BookRow.svelte";
  import { totalFee } from "$lib/fees.js";

  const { data } = $props();
  let total = $state("");

  function addUp() {
    total = totalFee(data.books);
  }
</script>

<h1>On the shelf</h1>
<ul>
  {#each data.books as book (book.id)}
    <BookRow {book} />
  {/each}
</ul>
<button onclick={addUp}>Add up the fees</button>
<output>{total}</output>
