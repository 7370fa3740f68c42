<template>
  <nav><RouterLink to="/">Shelf</RouterLink> <RouterLink to="/about">About</RouterLink></nav>
  <RouterView />
</template>
