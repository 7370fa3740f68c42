<h1>Archive</h1>
