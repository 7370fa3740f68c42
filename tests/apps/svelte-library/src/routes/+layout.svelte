<script>
  const { children } = $props();
</script>

<nav><a href="/">Shelf</a> <a href="/about">About</a></nav>
{@render children()}
