from _exactq_command import main

main()
