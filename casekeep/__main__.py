from casekeep.cli import main

main()
