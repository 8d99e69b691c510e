from gdew.cli import main

main(prog_name="gdew")
