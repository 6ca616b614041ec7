"""The papers' own figures, in percent, by protocol and method. T is the thesis, S the slides."""

RANK_1: dict[str, dict[str, float]] = {
    "frgc-all": {
        # T ch. 3 to 5. Its ELM, SRC and hybrid figures are for depth patterns, so are left out.
        "lndp-wesc": 99.3, "lndp-hi": 98.2, "dldp-src": 98.3, "dldp2-src": 94.81,
        "dldp4-src": 95.2, "dldp-chi2": 88.46, "lbp-chi2": 75.34, "lbp-src": 83.16,
        "pyramid-si": 95.85, "pyramid-si-turned": 95.85, "pyramid-si-picture": 96.9,
        # S
        "icp": 72.2, "si-sift": 91.8, "lbp-sift": 93.8, "elbp": 97.6,
        "ogm": 98.0, "ogm-picture": 95.9, "ogm-range": 95.5,
        "asymmetric": 95.37, "asymmetric-2d": 93.9, "asymmetric-3d": 94.04,
        "asymmetric-lbp": 91.27, "asymmetric-pca": 89.01,
    },
    "frgc-neutral": {
        "lndp-wesc": 99.9, "dldp-src": 99.3, "pyramid-si-picture": 99.6,
        "si-sift": 97.2, "lbp-sift": 97.7, "elbp": 99.0,
        "ogm": 99.6, "ogm-picture": 98.8, "ogm-range": 98.5,
    },
    "frgc-non-neutral": {
        "lndp-wesc": 98.6, "dldp-src": 97.1, "pyramid-si-picture": 96.0,
        "si-sift": 84.1, "lbp-sift": 88.9, "elbp": 94.9,
        "ogm": 96.0, "ogm-picture": 92.1, "ogm-range": 91.7,
    },
    "bosphorus-expression": {"lndp-wesc": 97.75},
    "bosphorus-occlusion": {
        "dldp-src": 97.45, "dldp2-src": 92.54, "dldp4-src": 94.87, "dldp-chi2": 85.9,
        "lbp-chi2": 72.8, "lbp-src": 80.06, "pyramid-si-picture": 97.2, "elbp": 97.0,
    },
    "bosphorus-all": {"lndp-wesc": 94.82, "pyramid-si-picture": 94.5},
    "bu3dfe": {"lndp-wesc": 95.36},
    "3dtec-1": {"lndp-wesc": 96.3, "ogm": 96.3, "ogm-picture": 95.8, "ogm-range": 91.6},
    "3dtec-2": {"lndp-wesc": 98.6, "ogm": 96.3, "ogm-picture": 96.3, "ogm-range": 93.9},
    "3dtec-3": {"lndp-wesc": 97.1, "ogm": 88.8, "ogm-picture": 92.1, "ogm-range": 69.2},
    "3dtec-4": {"lndp-wesc": 96.7, "ogm": 88.8, "ogm-picture": 92.5, "ogm-range": 71.0},
    "gavab-neutral": {"elbp": 100.0},
    "gavab-expression": {"elbp": 93.99},
    "gavab-frontal": {"elbp": 95.49},
    "gavab-down": {"elbp": 96.72},
    "gavab-up": {"elbp": 96.72},
    "gavab-right": {"elbp": 78.69},
    "gavab-left": {"elbp": 93.44},
    "gavab-pose": {"elbp": 91.39},
}  # fmt: skip

# At 0.1% false accepts.
VERIFICATION: dict[str, dict[str, float]] = {
    "frgc-all": {
        "pyramid-si": 97.76, "pyramid-si-turned": 97.76, "pyramid-c": 94.54, "pyramid-h": 91.15,
        "pyramid-k": 88.73, "pyramid-si-picture": 99.3,
        "si-sift": 94.4, "lbp-sift": 96.1, "elbp": 98.4,
        "ogm": 98.9, "ogm-picture": 97.3, "ogm-range": 97.1,
    },
    "frgc-neutral": {
        "pyramid-si": 99.8, "pyramid-si-picture": 99.9,
        "si-sift": 98.9, "lbp-sift": 99.1, "elbp": 99.6,
        "ogm": 99.9, "ogm-picture": 99.7, "ogm-range": 99.4,
    },
    "frgc-non-neutral": {
        "pyramid-si-picture": 98.5, "si-sift": 87.5, "lbp-sift": 91.9, "elbp": 97.2,
        "ogm": 97.1, "ogm-picture": 93.7, "ogm-range": 93.5,
    },
    "frgc-all-vs-all": {"pyramid-si-picture": 99.0, "elbp": 94.2},
    "frgc-roc1": {"elbp": 95.1},
    "frgc-roc2": {"elbp": 95.1},
    "frgc-roc3": {"pyramid-si-picture": 98.65, "elbp": 95.0},
    "bosphorus-occlusion": {"pyramid-si-picture": 98.4},
    "bosphorus-all": {"pyramid-si-picture": 95.8},
    "3dtec-1": {"ogm": 96.7, "ogm-picture": 96.7, "ogm-range": 94.9},
    "3dtec-2": {"ogm": 96.7, "ogm-picture": 96.7, "ogm-range": 94.4},
    "3dtec-3": {"ogm": 88.3, "ogm-picture": 93.0, "ogm-range": 68.7},
    "3dtec-4": {"ogm": 89.7, "ogm-picture": 93.5, "ogm-range": 69.2},
}  # fmt: skip
