from coherence.cli import main

main()
