<script>
  import { enhance } from "$app/forms";
  import { formatFee } from "$lib/fees.js";

  const { data, form } = $props();
</script>

<h1>{data.book.title}</h1>
<p>{formatFee(data.book.fee)} a week</p>
<form method="POST" use:enhance>
  <input name="email" type="email" aria-label="Email" required />
  <button>Reserve</button>
</form>
{#if form}<p>Reserved for {form.days} days</p>{/if}
