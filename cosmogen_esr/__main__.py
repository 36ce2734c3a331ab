from cosmogen_esr.cli import main

main()
