from backseat_backend.cli.main import main

main()
