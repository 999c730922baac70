name: brAIn
