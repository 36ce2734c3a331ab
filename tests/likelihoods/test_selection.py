import pytest

from cosmogen_esr.errors import InputError
from cosmogen_esr.likelihoods.registry import (
    check_names,
    checked_data,
    data_names,
    data_provenance,
    replaced_by_montepython,
)

TABLE = "z,quantity,value,error\n0.5,H,90,5\n1.5,H,160,9\n"


@pytest.fixture(autouse=True)
def tables(tmp_path):
    (tmp_path / "other").mkdir()
    for name in ("mine.csv", "copy.csv", "bbn"):
        (tmp_path / name).write_text(TABLE)
    (tmp_path / "other" / "mine.csv").write_text(TABLE.replace("90", "91"))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ('"pantheon-plus", "union3"', "share supernovae"),
        ('"des-dovekie", "pantheon-plus-shoes"', "share supernovae"),
        ('{name="pantheon-plus", z_max=0.1}, {name="des-dovekie", z_min=0.2}', "share supernovae"),
        ('"desi-dr1", "desi-dr2"', "share BAO"),
        ('"sh0es", "pantheon-plus-shoes"', "share the Cepheid distances"),
        ('"kids1000-s8", "kids-legacy-s8"', "share KiDS"),
        ('"planck-lensing", "act-lensing"', "share the CMB's lensing"),
        ('"union3", {name="union3"}', "listed twice"),
        ('"union3", {name="union3", z_min=1}', "listed twice"),
        ('{name="union3", z_max=0.6}, {name="union3", z_min=0.5}', "listed twice"),
        ('{file="mine.csv"}, {file="other/../mine.csv"}', "listed twice"),
        ('{file="mine.csv"}, {file="copy.csv"}', "share their contents"),
        ('{file="mine.csv"}, {file="other/mine.csv"}', 'two entries are named "mine.csv"'),
        ('{file="bbn"}', "has the name of one of our data sets"),
        ('{name="sh0es", z_max=1}', '"sh0es" has no redshifts'),
        ('{name="planck-lite", z_min=0}', '"planck-lite" has no redshifts'),
        ('"desi-dr3"', 'Did you mean "desi-dr2"'),
        ('"mine.csv"', '{ file = "mine.csv" }'),
    ],
)
def test_data_that_cannot_be_fitted_as_listed_are_refused(campaign_of, entries, message):
    with pytest.raises(InputError, match=message):
        data_names(campaign_of(entries))


def test_labels_and_provenance_need_no_download(campaign_of, tmp_path, monkeypatch):
    campaign = campaign_of('"pantheon-plus", "sh0es", {file="mine.csv"}', more='check=["union3"]')
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path / "cache"))
    assert data_names(campaign) == ("pantheon-plus", "sh0es", "mine.csv")
    provenance = data_provenance(campaign)
    assert not (tmp_path / "cache").exists()
    assert "2311.12098" in provenance["union3"]["bibtex"]["Rubin:2025"]
    assert provenance["mine.csv"]["sha256"] == {"file": campaign.data[2].file_sha256}


@pytest.mark.parametrize(
    ("data", "check", "reported"),
    [
        ('"desi-dr2"', '"desi-dr2", "desi-dr1", "union3", "des-dovekie"', 3),
        ('"desi-dr2"', '{name="desi-dr2", z_min=1}', 0),
        ('{name="desi-dr2", z_min=1}', '{name="desi-dr2", z_min=1}', 0),
        ('{name="desi-dr2", z_min=1}', '"desi-dr2"', 1),
        ('{file="mine.csv"}', '{file="mine.csv"}', 0),
    ],
)
def test_a_check_is_dropped_only_if_all_of_it_is_fitted(campaign_of, data, check, reported):
    assert len(check_names(campaign_of(data, more=f"check = [{check}]"))) == reported


def test_part_of_a_data_set_can_be_held_out(campaign_of):
    campaign = campaign_of('{name="desi-dr2", z_max=2}', more='check=[{name="desi-dr2", z_min=2}]')
    assert len(checked_data(campaign)["desi-dr2"].data) == 2


def test_a_misspelt_check_is_refused(campaign_of):
    with pytest.raises(InputError, match='Did you mean "union3"'):
        data_names(campaign_of('"bbn"', more='check = ["union"]'))


@pytest.mark.parametrize(
    ("entry", "joins"), [('"act-lensing"', True), ('"planck-lowe"', True), ('"desi-dr2"', False)]
)
def test_the_calibration_prior_joins_any_spectrum(campaign_of, entry, joins):
    campaign = campaign_of(entry, more="parameters.A_planck = { min = 0.9, max = 1.1 }")
    assert ("planck-calibration" in data_names(campaign)) == joins


@pytest.mark.parametrize(
    ("ours", "stock"),
    [
        ("union3", "Pantheon_Plus"),
        ("des-dovekie", "JLA"),
        ("pantheon-plus-shoes", "hst"),
        ("desi-dr2", "bao_boss_dr12"),
        ("desi-dr1", "bao_eBOSS_DR16_Lya_auto"),
        ("chronometers", "cosmic_clocks_2016"),
        ("act-lensing", "Planck_lensing"),
        ("planck-lite", "wmap_9yr"),
    ],
)
def test_a_stock_likelihood_that_repeats_our_data_is_refused(campaign_of, ours, stock):
    settings = f'montepython.likelihoods = ["Planck_highl_TTTEEE", "bao_smallz_2014", "{stock}"]'
    with pytest.raises(InputError, match=f'"{stock}" and "{ours}" share'):
        replaced_by_montepython(campaign_of(f'"{ours}"', more=settings))
    replaced_by_montepython(campaign_of('"planck-lowe"', more=f'check=["{ours}"]\n{settings}'))


@pytest.mark.parametrize(
    ("ours", "stock"),
    [
        ("sh0es", "Pantheon_Plus_SH0ES"),
        ("kids-legacy-s8", "kv450_cf_likelihood_public"),
        ("bbn", "bbn_omegab"),
    ],
)
def test_a_prior_on_one_number_gives_way_to_a_stock_likelihood(campaign_of, ours, stock):
    campaign = campaign_of(
        f'"{ours}", "planck-lowe"', more=f'montepython.likelihoods = ["{stock}"]'
    )
    assert replaced_by_montepython(campaign) == {ours}
