from oddframe.cli.main import main

main()
