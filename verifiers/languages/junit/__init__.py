"""Languages with the hard gates only: Go, Rust, Maven, and any command that writes JUnit XML."""
