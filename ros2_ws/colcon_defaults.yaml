# The package is the repository's root. Packages of your own can go in src/.
build:
  base-paths: [.., src]
list:
  base-paths: [.., src]
