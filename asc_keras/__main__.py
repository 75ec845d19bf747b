from asc_keras.cli import main

main()
