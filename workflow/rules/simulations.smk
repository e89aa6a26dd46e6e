rule simulations:
    input:
        [],


rule demo_simulations:
    input:
        [],
