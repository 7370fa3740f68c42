"""How a copy of the tree is made: a plan of what it is to hold, and a folder that is brought in line with it."""
