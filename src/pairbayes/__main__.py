from pairbayes.cli.main import main

main()
