"""Several models on several datasets: `cells` says which, `scoring` runs them, and `folder` keeps them."""
