<script>
  const { book } = $props();
</script>

<li>
  <a href="/books/{book.id}">{book.title}</a>
  by {book.author.name}
</li>
