"""The two ways in which `reduce` shrinks a module, and the test that both answer to."""
