<!-- This page has long been at fault: a missing picture, a button that throws, and a link to a broken page. -->
<script>
  function printCatalogue() {
    window.printer.start();
  }
</script>

<h1>About us</h1>
<img src="/building.png" alt="The building" />
<button onclick={printCatalogue}>Print the catalogue</button>
<a href="/about/archive">Archive</a>
